greeting: grüß dich
