plugin_routing:
  modules:
    routed: {action_plugin: acme.tools.namer}
  action:
    renamed: {redirect: acme.tools.namer}
