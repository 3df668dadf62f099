"""Playing inputs through processors, over threads, processes and hosts."""
