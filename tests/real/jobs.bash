# Pipelines, jobs, traps and a change of limits.
trap 'echo signalled' USR1
for round in 1 2 3; do
	seq 2000 | sort -r | head -n "$round" | cksum
	(exit "$round") &
	wait $!
	echo "$? $(cat <(echo "$round"))"
	kill -USR1 $$
done
ulimit -v 200000
exec echo "done"
