- shell: |
    set -e
    mkdir -p /srv/repo /etc/rpm && cd /srv/repo
    # Debian's rpm keeps its database in the account's home, where dnf and zypper do not look.
    echo '%_dbpath /var/lib/rpm' | tee /etc/rpm/macros >/root/.rpmmacros; rpm --initdb
    for version in 1 2; do
      {
        printf 'Name: all\nVersion: %s\nRelease: 1\nSummary: none\nLicense: none\nBuildArch: noarch\n%%description\n' $version
        for name in {{ names }}; do
          printf '%%package -n %s\nSummary: none\n' $name
          case $name$version in
            addon2) echo 'Requires: kubelet >= 2' ;;
            linux-firmware2) echo 'Provides: installhint(reboot-needed)' ;;
          esac
          printf '%%description -n %s\n%%files -n %s\n' $name $name
        done
      } >spec
      rpmbuild --quiet -bb --define '_rpmdir /srv/repo' spec
    done
    createrepo_c .
    # Dated before the boot, or dnf would ask for a reboot already.
    SOURCE_DATE_EPOCH=1000000000 rpm --install noarch/*-1-1.*
