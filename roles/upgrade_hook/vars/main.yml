# Each hook is one file or a list. A relative path starts where refit was started.
hook_files:
  before_hop: "{{ [before_hop_hook] | flatten | select | map('realpath') | list }}"
  before_node: "{{ [before_node_hook] | flatten | select | map('realpath') | list }}"
  after_node: "{{ [after_node_hook] | flatten | select | map('realpath') | list }}"
  after_control_plane: "{{ [after_control_plane_hook] | flatten | select | map('realpath') | list }}"
  after_hop: "{{ [after_hop_hook] | flatten | select | map('realpath') | list }}"
