{place: sub, only_sub: 1}
