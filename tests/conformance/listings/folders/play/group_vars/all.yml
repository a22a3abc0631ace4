level: play-all
