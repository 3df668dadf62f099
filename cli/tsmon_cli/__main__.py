from tsmon_cli.main import main

main()
