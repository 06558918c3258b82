package call

// Resources returns the options that hand the call's threads and memory limit,
// but not its progress, to a public operation that it uses as a step.
func (c Call) Resources() []Option {
	return []Option{ThreadsKey.Set(c.threads), LimitKey.Set(c.limit)}
}
