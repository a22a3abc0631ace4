action_groups:
  narrow: [where]
  wide:
    - metadata: {extend_group: [narrow, absent.collection.group]}
