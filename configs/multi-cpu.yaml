# Several processes on a machine with no GPU. Accelerate's MULTI_CPU type needs MPI; this type starts them itself.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
