package cluster_test

import (
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"testing"
)

// It looks during a job, when the pool of workers listens beside the job server.
func TestOnlyLoopbackListens(t *testing.T) {
	var addresses []net.IP
	var once sync.Once
	intercept(t, func(string, string) (err error) {
		once.Do(func() { addresses, err = listeners() })
		return err
	})
	_, err := run(t, smallJob(t).watched())
	check(t, err)
	if len(addresses) < 2 {
		t.Errorf("found the listeners %v, want the job server and the pool", addresses)
	}
	for _, address := range addresses {
		if !address.IsLoopback() {
			t.Errorf("a server listens on %v", address)
		}
	}
}

// listeners returns the addresses on which this process listens.
func listeners() (addresses []net.IP, err error) {
	files, err := os.ReadDir("/proc/self/fd")
	for _, file := range files {
		fd, _ := strconv.Atoi(file.Name())
		if accepts, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ACCEPTCONN); accepts != 1 {
			continue
		}
		switch address, _ := syscall.Getsockname(fd); address := address.(type) {
		case *syscall.SockaddrInet4:
			addresses = append(addresses, address.Addr[:])
		case *syscall.SockaddrInet6:
			addresses = append(addresses, address.Addr[:])
		}
	}
	return addresses, err
}
