db: {hosts: {a.example.test: {order: second}, d1: }}
