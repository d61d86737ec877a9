echo "{{ shout(team) }} {{ next_ds }} {{ params.who }} $GREETING"
