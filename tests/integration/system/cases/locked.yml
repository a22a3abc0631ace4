# Runs `item` while another process holds its lock: once until it gives up, and once until the lock is free.
- command: "{{ hold }} {{ item.lock }}"
- command: systemctl show holder --property MainPID --value
  register: holder
- action: "{{ item.module }}"
  args: "{{ item.args }}"
  register: refused
  ignore_errors: true
- assert:
    that: [refused is failed, holder.stdout in refused.msg]
- command: systemd-run --on-active 2 --timer-property AccuracySec=100ms systemctl stop holder
- action: "{{ item.module }}"
  args: "{{ item.args | combine({'lock_timeout': 120}) }}"
- command: systemctl is-active holder
  register: afterwards
  failed_when: afterwards.stdout == 'active'
