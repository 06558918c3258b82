package call

// Serial returns the call for use inside one of its own tasks, where more
// threads would pass its cap.
func (c Call) Serial() Call {
	c.threads = 1
	return c
}
