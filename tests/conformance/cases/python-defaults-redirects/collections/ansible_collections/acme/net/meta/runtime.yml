plugin_routing:
  action:
    vlan: {redirect: acme.net.device}
  modules:
    vlan: {redirect: acme.net.plain}
    old_port: {redirect: acme.net.port}
    port: {action_plugin: acme.net.device}
action_groups:
  odd: [plain, {metadata: [not, a, map]}]
