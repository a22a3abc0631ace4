ansible_kernel: inventory
