all: {hosts: {h3: {where: second}, h4: }}
