import subprocess
import sys

from tests.monitors.old_states import SETTINGS


def test_settings_of_every_kind_load_without_its_code():
    script = f"""
import sys
from tsmon.settings import load_settings
for settings in {list(SETTINGS.values())!r}:
    load_settings(settings)
print(*sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    loaded = done.stdout.split()
    assert not {"pandas", "pyarrow", "sklearn", "scipy.cluster"} & set(loaded)
    assert not [name for name in loaded if name.endswith("processor") and ".monitors." in name]
