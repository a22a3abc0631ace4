# Logins go through the system's ssh, so ~/.ssh/config applies. The account needs sudo; give -K if
# sudo asks for a password.
ansible_user: ops
# ansible_ssh_private_key_file: ~/.ssh/cluster
# ansible_ssh_common_args: -o ProxyJump=bastion.example.com
