# Becomes a Redis server that listens on a file, beside a client that has it fork and save.
ask() { redis-cli -s socket "$@"; }
{
	until ask ping >/dev/null 2>&1; do sleep 0.05; done
	ask eval "for i = 1, 2000 do redis.call('set', i, i) end" 0
	ask -r 200 incr counter | tail -n 1
	ask bgsave
	until ask info | grep -q rdb_bgsave_in_progress:0; do sleep 0.05; done
	ask debug reload
	ask debug digest
	echo "done"
	ask shutdown
} &
exec redis-server --port 0 --unixsocket socket --enable-debug-command yes --logfile log
