package table

// SetDelimiter overrules the delimiter that was found, for a caller that knows
// better from the header. Call it before Next.
func (r *Reader) SetDelimiter(delimiter byte) { r.delimiter = delimiter }
