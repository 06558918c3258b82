package atomicfile

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// whileWritingBack has the disk work beside write, so that little is left for the sync after it.
func whileWritingBack(file *os.File, write func(io.Writer) error) error {
	const period = 20 * time.Millisecond
	descriptor, ticker, done := int(file.Fd()), time.NewTicker(period), make(chan struct{})
	defer ticker.Stop()
	go func() {
		for {
			select {
			case <-ticker.C:
				_ = unix.SyncFileRange(descriptor, 0, 0, unix.SYNC_FILE_RANGE_WRITE) // The sync reports what fails.
			case <-done:
				return
			}
		}
	}()
	defer func() { done <- struct{}{} }() // The descriptor must outlive its last use.
	return write(file)
}
