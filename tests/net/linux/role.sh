#!/bin/sh
# The parts that domains play in tests/net/test_net_linux.py. Host N is 10.0.0.N, fd00::N and 02:00:00:00:00:0N.
set -e -o pipefail

join() {
	echo 0 > /proc/sys/net/ipv6/conf/eth0/accept_dad
	ip address add "10.0.0.$1/24" dev eth0
	ip address add "fd00::$1/64" dev eth0
	ip link set lo up
	ip link set eth0 up
}

await() {
	until nc "10.0.0.$1" "$2" < /dev/null > /dev/null 2>&1; do usleep 50000; done
}

fetch() {
	digest=$(wget -q -O - "http://$1/$2" | md5sum)
	echo "fetched $2 from $1: $digest"
}

server() {
	join 1
	cd /tmp
	head -c 1000003 /dev/urandom > small
	for _ in $(seq "$1"); do cat small; done > large
	md5sum small large
	probe echo &
	memcached -u root -t 1 -m 8 &
	httpd
	await 3 9
	probe shout 02:00:00:00:00:77 relayed
}

client() {
	join 2
	await 1 80
	await 1 11211
	await 3 9
	fetch 10.0.0.1 large
	printf 'set greeting 0 0 5\r\nhello\r\nget greeting\r\nquit\r\n' | nc 10.0.0.1 11211
	probe call 3 500000
	probe shout 02:00:00:00:00:01 forged
	probe shout 02:00:00:00:00:77 forged
	probe shout 02:00:00:00:00:02 done
	ip link set eth1 up
	arping -D -f -w 5 -I eth1 10.0.0.2 || true
}

witness() {
	join 3
	ip link set eth0 promisc on
	{
		probe sniff
		httpd -p 9
	} | cat
	echo "bytes: $(cat /sys/class/net/eth0/statistics/rx_bytes)"
	fetch 10.0.0.1 small
	fetch '[fd00::1]' small
}

"$@"
echo finished
exec sh
