# Run on each machine with its own --machine_rank, and --main_process_ip set to the first one's address.
# num_processes counts the GPUs of all the machines, and --output must be a folder that they share.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 16
main_process_port: 29500
rdzv_backend: static
same_network: true
