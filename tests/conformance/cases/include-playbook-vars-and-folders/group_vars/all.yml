{place: top, only_top: 1}
