#!/bin/sh
# Process 1 of the driver domain. The kernel's command line has its orders:
#   senka.disk=PORT,USE,PARTITION,SERIAL      serve that disk at a vsock port; partition 0 is all of it. USE is on or off,
#                                             for writable or not, or swap
#   senka.bridge                              join the virtio network device to the machine's
#   senka.address=ADDRESS/LENGTH,PORT         take that address there, and relay that port to the core
#   senka.mark=TEXT                           what marks the owner's boot images
#   senka.shell                               end with a shell on the console
#   senka.module=NAME[,PARAMETER]             load the driver of a device that cannot be found by asking
export PATH=/usr/bin:/bin
# Or each request's buffer would be mapped and zeroed afresh.
export MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=67108864
set -f
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
read -r orders < /proc/cmdline

disks='' bridged='' address='' shell='' mark=''
for order in $orders; do
	value=${order#*=}
	case $order in
	senka.disk=*) disks="$disks $value" ;;
	senka.bridge) bridged=no ;;
	senka.address=*) address=$value ;;
	senka.mark=*) mark=$value ;;
	senka.shell) shell=yes ;;
	senka.module=*) modprobe ${value//,/ } ;;
	esac
done
set +f

# Drivers can bring new buses, so this is repeated.
load_drivers() {
	for alias in $(cat /sys/bus/pci/devices/*/modalias /sys/bus/usb/devices/*/modalias 2> /dev/null | sort -u); do
		case $alias in pci:v00001AF4*) continue ;; esac
		case " $tried " in *" $alias "*) continue ;; esac
		tried="$tried $alias"
		modprobe -q "$alias"
	done
}

# The drive's own number: names change between boots, and a guest could forge whatever is written on a disk.
serial_of() {
	{ cat "$1/device/serial" || tail -c +5 "$1/device/vpd_pg80"; } 2> /dev/null | tr -cd 'A-Za-z0-9._-'
}

# Names are used again, and the sequence number is not.
is_harmless() {
	read -r sequence < "$1/diskseq"
	case " $harmless " in *" $sequence "*) ;; *) return 1 ;; esac
}

# Sets `exposed` to a drive that has a boot image's first volume descriptor. A fixed one is read only once.
find_boot_image() {
	for disk in /sys/block/*; do
		[ -e "$disk/dev" ] && [ -e "$disk/device" ] || continue
		read -r removable < "$disk/removable"
		is_harmless "$disk" && [ "$removable" = 0 ] && continue
		exposed=${disk##*/}
		dd "if=/dev/$exposed" of=/descriptor bs=32k skip=1 count=1 2> /dev/null || continue
		strings /descriptor | grep -qF "$mark" && return
		is_harmless "$disk" || harmless="$harmless $sequence"
	done
	return 1
}

# Such an image has a machine's key, and is what the machine trusts at its next boot. So nothing that guests or the
# network send may be handled here while one is within reach.
stop_for_boot_image() {
	find_boot_image || return
	kill -9 -1 2> /dev/null
	ip link del outside 2> /dev/null
	echo "serving nothing: $exposed holds a boot image of yours, whose key this domain must not reach." \
		"Take it out; or boot from a USB stick and overwrite all of it; or name other controllers in the key pci of [driver]"
	while find_boot_image; do sleep 2; done
	reboot -f
}

list_disks() {
	for disk in /sys/block/*; do
		[ -e "$disk/dev" ] && [ -e "$disk/device" ] || continue
		case " $listed " in *" $disk "*) continue ;; esac
		listed="$listed $disk"
		for part in "$disk" "$disk/${disk##*/}"*; do
			[ -e "$part/size" ] || continue
			echo "found serial $(serial_of "$disk"), partition $(cat "$part/partition" 2> /dev/null || echo none):" \
				"$(($(cat "$part/size") / 2048)) MiB"
		done
	done
}

# Prints the device's name, if exactly one has that partition ($1) and serial number ($2).
find_disk() {
	matches=''
	for disk in /sys/block/*; do
		[ -e "$disk/dev" ] && [ "$(serial_of "$disk")" = "$2" ] || continue
		is_harmless "$disk" || return
		[ "$1" = 0 ] && matches="$matches ${disk##*/}"
		for number in "$disk"/*/partition; do
			[ "$(cat "$number" 2> /dev/null)" = "$1" ] && matches="$matches $(basename "${number%/*}")"
		done
	done
	set -- $matches
	[ $# = 1 ] && echo "$1"
}

# Past the page cache, so that a restart of this domain loses no write that was answered. One client at a time, so that
# what it sends again cannot overtake what it sent before. A server flushes only what it wrote itself, so dd flushes what
# the last one left in the drive's cache.
serve() {
	[ "$2" = on ] && read_only=off || read_only=on
	while :; do
		{ [ "$2" = off ] || dd if=/dev/null "of=/dev/$3" conv=notrunc,fsync status=none; } && qemu-storage-daemon \
			--blockdev "host_device,node-name=disk,filename=/dev/$3,read-only=$read_only,cache.direct=on,aio=native" \
			--nbd-server "addr.type=vsock,addr.cid=4294967295,addr.port=$1,max-connections=1" \
			--export "nbd,id=disk,node-name=disk,name=,writable=$2"
		sleep 1
	done
}

# Partition tables, file systems and volume managers all leave a mark in the first MiB.
claim_for_swap() {
	cmp -s -n "$(wc -c < /swap-header)" /swap-header "/dev/$1" && return
	cmp -s -n 1048576 /dev/zero "/dev/$1" && dd if=/swap-header "of=/dev/$1" conv=notrunc,fsync status=none
}

serve_found_disks() {
	missing=''
	for wanted in $disks; do
		set -- ${wanted//,/ }
		if ! name=$(find_disk "$3" "$4"); then
			missing="$missing $wanted"
		elif [ "$2" = swap ] && ! claim_for_swap "$name"; then
			echo "not swapping to $name, of serial $4: it holds something else; to give that up, zero its first MiB"
		else
			echo "serving $name"
			serve "$1" "${2/swap/on}" "$name" &
		fi
	done
	disks=$missing
}

# The machine's ports are isolated from each other, so that two on one network make no loop.
join_interfaces() {
	for interface in /sys/class/net/*; do
		[ -e "$interface/device" ] && [ ! -e "$interface/master" ] || continue
		name=${interface##*/}
		ip link set "$name" master outside up
		[ "$(basename "$(readlink "$interface/device/driver")")" = virtio_net ] && continue
		echo 1 > "$interface/brport/isolated"
		card=$(cat "$interface/address")
		echo "joined $card"
		bridged=yes
	done
}

# The core checks each caller's token, and hangs up on all but the latest few that stay silent (hv/outside/gateway.h).
# Left to itself, the bridge might take the virtio device's MAC address, which every driver domain has.
relay() {
	ip link set outside address "$card"
	ip addr add "$1" dev outside
	echo "taking transfers at ${1%/*}:$2"
	while :; do
		socat -b 65536 -t 0.1 -lf /dev/null \
			"TCP4-LISTEN:$2,reuseaddr,fork,max-children=64,backlog=64,nodelay,sndbuf=262144" VSOCK-CONNECT:2:1
		sleep 1
	done
}

modprobe cdrom autoclose=0 # or looking for a CD would pull it in again
modprobe -qa sd_mod sr_mod mmc_block
[ "$disks$address" ] && modprobe vmw_vsock_virtio_transport
if [ "$bridged" ]; then
	modprobe -a virtio_net bridge
	ip link add outside type bridge
	echo 0 > /sys/class/net/outside/bridge/multicast_snooping
	ip link set outside up
fi
rounds=0
while [ "$disks" ] || [ "$bridged" = no ]; do
	load_drivers
	stop_for_boot_image
	list_disks
	[ "$bridged" ] && join_interfaces
	if [ "$address" ] && [ "$bridged" = yes ]; then
		relay "${address%,*}" "${address#*,}" &
		address=''
	fi
	serve_found_disks
	[ "$disks" ] || [ "$bridged" = no ] || break
	if [ $((rounds += 1)) = 10 ]; then
		for wanted in $disks; do echo "still waiting for one disk with serial ${wanted##*,}"; done
		[ "$bridged" = no ] && echo "still waiting for a network device"
	fi
	sleep 1
done
echo ready
# Some drives are slow to appear.
while sleep 5; do
	load_drivers
	stop_for_boot_image
done &
while :; do
	if [ "$shell" ]; then setsid cttyhack sh; else sleep 1000000; fi
done
