#!/bin/sh
# Process 1 of the I/O benchmark's two guests. The kernel's command line has host=1 for the server and host=2 for the
# client, which runs each KIND-SIZE-DEPTH of rows=A,B on each of its disks or networks.
set -e
export PATH=/bin:/usr/bin
trap 'echo io-has-ended $?; sleep 1000' EXIT
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in /modules/*/0x000[12]/*.ko; do insmod "$module"; done
if grep -qs 0x0008 /sys/bus/virtio/devices/*/device; then
	for module in scsi_common scsi_mod sd_mod virtio_scsi; do insmod $module.ko; done
fi

echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6
networks=$(ls /sys/class/net | grep eth)
for network in $networks; do
	ip address add "10.0.${network#eth}.$host/24" dev "$network"
	ip link set "$network" up
done
# Both hypervisors back RAM on first touch, which is no cost of I/O.
dd if=/dev/zero of=/dev/null bs=80M count=1 status=none

if [ "$host" = 1 ]; then
	while :; do iperf3 --server --one-off > /dev/null 2>&1 || true; done &
	memcached --user=root --threads=1 --listen=0.0.0.0 &
	load serve
fi

until nc -w 1 10.0.0.1 11211 < /dev/null 2> /dev/null; do sleep 0.1; done
disks=$(ls /sys/block | grep '^[sv]d' || true)
for disk in $disks; do
	echo none > "/sys/block/$disk/queue/scheduler"
	# Fills the disk, so that no row meets a hole or a first write.
	mebibytes=$(($(cat "/sys/block/$disk/size") / 2048))
	while cat /bin/busybox; do :; done |
		dd of="/dev/$disk" bs=1M count=$mebibytes iflag=fullblock oflag=direct status=none
done
# Or chance would decide how many descriptors a large buffer takes.
echo 0 > /proc/sys/vm/compaction_proactiveness
load scatter &
sleep 1

# Measures the program that was started last, and ends it.
watch() {
	load watch "$@"
	kill -KILL $!
	wait $! 2> /dev/null || true
	sleep 2
}

run_fio() {
	case $kind in *read) sectors=3 ;; *) sectors=7 ;; esac
	case $depth in 1) engine=psync ;; *) engine=io_uring ;; esac
	fio --name=job --filename="/dev/$1" --direct=1 --rw="$kind" --bs="$size" --ioengine=$engine --iodepth="$depth" \
		--time_based --runtime=60 --norandommap --gtod_reduce=1 --clocksource=cpu --thread --max-jobs=2 \
		--eta=never > /dev/null &
	watch "$row/$1" "/sys/block/$1/stat" $sectors $((size / 512))
}

run_iperf3() {
	iperf3 --client "10.0.${1#eth}.1" --length "$size" --parallel "$depth" > /dev/null &
	watch "$row/$1" "/sys/class/net/$1/statistics/tx_bytes" 1 "$size"
}

for row in $(echo "$rows" | tr , ' '); do
	set -- $(echo "$row" | tr - ' ')
	kind=$1 size=$2 depth=$3
	case $kind in
	*read | *write) for disk in $disks; do run_fio "$disk"; done ;;
	iperf3) for network in $networks; do run_iperf3 "$network"; done ;;
	*) for network in $networks; do load "$kind" "$row/$network" "10.0.${network#eth}.1" "$size" "$depth"; done ;;
	esac
done
