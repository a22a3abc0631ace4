long_name: a-package-whose-name-is-too-long-for-one-row-of-a-table
names: "{{ long_name }} addon containerd.io held kubeadm kubectl kubelet linux-firmware"
