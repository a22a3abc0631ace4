# Roles tell failures apart by these parts of `msg`.
- hosts: all
  gather_facts: false
  vars:
    racks: [{id: 1, power: {feeds: [a]}}, {id: 2, power: null}]
    attempts:
      - ["{{ query('subelements', racks, 'power.feeds') }}", should point to a dictionary]
      - ["{{ query('subelements', racks, 'doors') }}", could not find 'doors' key]
      - ["{{ query('subelements', racks, 'id') }}", should point to a list]
      - ["{{ query('subelements', racks, 'id', 'flag') }}", third item must be a dict]
      - ["{{ query('sequence', 'start=9 end=2') }}", make stride negative]
      - ["{{ query('sequence', 'end=2 step=1') }}", unrecognized arguments]
      - ["{{ query('csvfile', file='lamp.ini') }}", Search key is required]
      - ["{{ query('ini', 'watts', file='lamp.ini', section='desk') }}", No section]
      - ["{{ query('ini', 'watts colour=red') }}", is not a valid option]
      - ["{{ query('dict', 5) }}", expects a dictionary]
      - ["{{ query('vars', 5) }}", Variable name must be]
      - ["{{ query('varnames', '+') }}", nothing to repeat]
      - ["{{ [] | subelements(5) }}", must be a list or a string]
      - ["{{ racks | items2dict }}", contain the keys]
      - ["{{ racks | dict2items }}", requires a dictionary]
      - ["{{ '/a/b' | commonpath }}", commonpath expects]
      - ["{{ '' is version('1') }}", cannot be empty]
  tasks:
    - {debug: {msg: "{{ attempts[item][0] }}"}, loop: "{{ range(17) | list }}", register: tried, ignore_errors: true}
    - copy:
        dest: "{{ out }}/phrases"
        content: |
          {% for result in tried.results %}
          {{ attempts[result.item][1] }}: {{ result is failed and attempts[result.item][1] in result.msg }}
          {% endfor %}
          {{ query('subelements', racks, 'power.feeds', {'skip_missing': true}) | length }}
