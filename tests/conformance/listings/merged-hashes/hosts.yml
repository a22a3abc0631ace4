all:
  vars: {opts: {a: 1, deep: {x: 1}, list: [1]}}
  children:
    g:
      vars: {opts: {b: 2}}
      hosts: {h: {opts: {deep: {y: 2}}}}
    k:
      hosts: {h: {opts: {list: [2]}}}
