account_shell: /bin/sh
