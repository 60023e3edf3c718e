#!/usr/bin/env bash
# Runs a job on two made-up machines, `first` and `second`, between which Open MPI has only TCP. Each is a network
# namespace with a host name of its own, and neither reaches anything else. It needs root.
#
#   two_machines.sh MPIRUN WORD...
set -euo pipefail

case $1 in
  --first)
    hostname first
    mount -t tmpfs run /run
    ip netns add second
    ip link add name wire type veth peer name wire netns second
    ip -batch - <<<$'address add 192.0.2.1/24 dev wire\nlink set dev wire up\nlink set dev lo up'
    ip -netns second -batch - <<<$'address add 192.0.2.2/24 dev wire\nlink set dev wire up\nlink set dev lo up'
    export DOTCOMPUTE_TEST_TWO_MACHINES=1 OMPI_MCA_plm=rsh OMPI_MCA_btl=self,vader,tcp
    # Open MPI splits the agent's command at spaces, so it must not hold this script's path.
    ln -s "$(realpath "$0")" /run/agent
    exec "$2" --mca plm_rsh_agent "/run/agent --second" --host 192.0.2.1:2,192.0.2.2:2 --map-by node "${@:3}"
    ;;
  # In the place of ssh: the address, and then a command for a shell.
  --second) exec nsenter --net=/run/netns/second unshare --uts bash -c "hostname second; ${*:3}" ;;
  *) exec unshare --net --uts --mount "$0" --first "$@" ;;
esac
