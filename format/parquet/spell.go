package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
)

// A spelling appends the text of a value that is not null.
type spelling func(dst []byte, v parquet.Value) []byte

const (
	day       = 24 * time.Hour
	clock     = "15:04:05.999999999"
	mostScale = 1000 // far beyond any writer's, and still quick to print
)

// spellingOf follows LogicalTypes.md of the Parquet format.
func spellingOf(t parquet.Type) spelling {
	logical := t.LogicalType()
	if logical == nil {
		return appendPlain
	}
	switch logical := logical.Value.(type) {
	case *format.IntType:
		if !logical.IsSigned {
			return appendUnsigned
		}
	case *format.DecimalType:
		return func(dst []byte, v parquet.Value) []byte { return appendDecimal(dst, v, min(logical.Scale, mostScale)) }
	case *format.DateType:
		return func(dst []byte, v parquet.Value) []byte { return appendTime(dst, timeOf(int64(v.Int32()), day)) }
	case *format.TimestampType:
		return func(dst []byte, v parquet.Value) []byte {
			return appendTime(dst, timeOf(v.Int64(), logical.Unit.Value.Duration()))
		}
	case *format.TimeType:
		return func(dst []byte, v parquet.Value) []byte {
			return timeOf(integerOf(v), logical.Unit.Value.Duration()).AppendFormat(dst, clock)
		}
	case *format.Float16Type:
		return func(dst []byte, v parquet.Value) []byte {
			return appendFloat(dst, float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32())
		}
	case *format.UUIDType:
		return func(dst []byte, v parquet.Value) []byte {
			id := v.ByteArray()
			return fmt.Appendf(dst, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}
	}
	return appendPlain
}

func appendPlain(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return number.Append(dst, integerOf(v))
	case parquet.Float:
		return appendFloat(dst, v.Float())
	case parquet.Double:
		return appendFloat(dst, v.Double())
	case parquet.Int96: // Spark's timestamp: nanoseconds, and a Julian day.
		const julianEpoch = 2440588
		words := v.Int96()
		return appendTime(dst, timeOf(int64(words[2])-julianEpoch, day).Add(time.Duration(words[1])<<32|time.Duration(words[0])))
	}
	if !utf8.Valid(v.ByteArray()) {
		return hex.AppendEncode(dst, v.ByteArray())
	}
	return append(dst, v.ByteArray()...)
}

func integerOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(dst []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(dst, v.Uint64(), 10)
}

func appendFloat[T float32 | float64](dst []byte, x T) []byte {
	const exactIntegers = 1 << 53
	switch wide := float64(x); {
	case math.IsNaN(wide):
		return dst
	case math.Abs(wide) <= exactIntegers && wide == math.Trunc(wide):
		return number.Append(dst, int64(wide))
	}
	return number.Append(dst, x)
}

func appendDecimal(dst []byte, v parquet.Value, scale int32) []byte {
	unscaled := new(big.Int)
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		unscaled.SetInt64(integerOf(v))
	} else if digits := v.ByteArray(); unscaled.SetBytes(digits).BitLen() == 8*len(digits) && len(digits) > 0 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits)))) // two's complement
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return append(dst, new(big.Rat).SetFrac(unscaled, unit).FloatString(int(scale))...)
}

// timeOf counts from 1970 without a Duration, which spans only 292 years.
func timeOf(count int64, unit time.Duration) time.Time {
	if unit >= time.Second {
		return time.Unix(count*int64(unit/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC()
}

func appendTime(dst []byte, t time.Time) []byte {
	if t.Equal(t.Truncate(day)) {
		return t.AppendFormat(dst, time.DateOnly)
	}
	return t.AppendFormat(dst, time.DateOnly+" "+clock)
}
