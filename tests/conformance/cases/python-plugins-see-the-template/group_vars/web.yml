address: "{{ inventory_hostname }}:{{ number }}"
later: "{{ not_yet }}"
costly: "{{ lookup('pipe', 'touch ' ~ out ~ '/rendered') }}"
