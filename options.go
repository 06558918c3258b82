package lacuna

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// An Option adjusts one call. The options of all Lacuna packages have this
// type, so one list can serve a whole job: an operation ignores those that do
// not concern it, unless it is [Strict]. Where an option is given twice, the later
// one holds. Every operation takes the options of this package.
type Option = call.Option

// Strict makes a call fail with [ErrInvalid] if it is given an option that it does
// not take, which it would otherwise ignore. Each option's comment says what takes it.
// It goes by the operation, not by its operands. Detach, which returns no error, is exempt.
func Strict() Option { return call.StrictKey.Set(true) }

// Threads caps the threads that a call uses. Zero or less means the default,
// which is GOMAXPROCS.
func Threads(n int) Option { return call.ThreadsKey.Set(n) }

// Progress has a long call report how much of its work is done, in units of its
// own choice; total is 0 where it is not known. Reports may come from any
// goroutine, but one at a time, and report should return quickly. It runs inside
// the call, so it must not free or change the operands: that would wait for itself.
func Progress(report func(done, total int64)) Option { return call.ProgressKey.Set(report) }

// MemoryLimit makes a call fail with [ErrTooLarge] where one of its arrays
// would take more than the given number of bytes.
//
// With or without it, a call fails in that way where an array would not fit,
// beside what the program already holds, in the least of physical memory, the
// cgroup's limit, RLIMIT_DATA and RLIMIT_AS.
func MemoryLimit(bytes int) Option { return call.LimitKey.Set(bytes) }
