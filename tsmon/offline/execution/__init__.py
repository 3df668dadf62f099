"""Running inputs through processors, over threads, processes and hosts."""
