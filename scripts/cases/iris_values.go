package main

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

// An irisValue is a type and its text.
type irisValue struct{ T, V string }

// native returns the value as it is given to the driver.
func (v irisValue) native() (any, error) {
	switch v.T {
	case "null":
		return nil, nil
	case "string", "time":
		return v.V, nil
	case "int":
		return strconv.ParseInt(v.V, 10, 64)
	case "double":
		return strconv.ParseFloat(v.V, 64)
	case "bool":
		return strconv.ParseBool(v.V)
	case "decimal":
		return iris.Decimal(v.V), nil
	case "bytes":
		return hex.AppendDecode([]byte{}, []byte(v.V))
	case "date":
		day, err := time.Parse(time.DateOnly, v.V)
		return iris.Date(day), err
	case "timestamp":
		return time.Parse(wire.TimestampLayout, v.V)
	}
	return nil, fmt.Errorf("there is no type %q", v.T)
}

func natives(values []irisValue) (all []any, _ error) {
	for _, v := range values {
		value, err := v.native()
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}

// matches reports whether the driver gave this value, as the Go type that it promises.
func (v irisValue) matches(got any) bool {
	want, err := v.native()
	switch want := want.(type) {
	case iris.Decimal:
		text, _ := got.(string)
		a, errA := decimal.NewFromString(text)
		b, errB := decimal.NewFromString(string(want))
		return errA == nil && errB == nil && a.Equal(b)
	case float64:
		number, ok := got.(float64)
		return ok && (number == want || math.IsNaN(number) && math.IsNaN(want))
	case []byte:
		data, ok := got.([]byte)
		return ok && bytes.Equal(data, want)
	case iris.Date:
		return irisValue{"timestamp", v.V + " 00:00:00"}.matches(got)
	case time.Time:
		instant, ok := got.(time.Time)
		return ok && instant.Equal(want)
	}
	if text, ok := got.(string); ok && v.T == "time" {
		a, errA := time.Parse(time.TimeOnly, text)
		b, errB := time.Parse(time.TimeOnly, v.V)
		return errA == nil && errB == nil && a.Equal(b)
	}
	return err == nil && got == want
}

// encode gives the value's item, with doubles compact.
func (v irisValue) encode() (list wire.List, _ error) {
	value, err := v.native()
	switch value := value.(type) {
	case nil:
		return list.Null(), err
	case int64:
		return list.Int(value), err
	case bool:
		return list.Int(map[bool]int64{true: 1}[value]), err
	case float64:
		return list.CompactFloat(value), err
	case []byte:
		return list.Bytes(value), err
	case iris.Decimal:
		number, err := wire.ParseDecimal(v.V)
		return list.Decimal(number), err
	}
	return list.Text(v.V), err
}

// arrived reports whether a value that was read from a request is this one, in any of the forms that clients send.
func (v irisValue) arrived(value any) bool {
	list := wire.List{}.Null()
	text := wire.FormatValue(value)
	if value != nil {
		list = wire.List{}.Text(text)
	}
	got, err := iris.Decode((&wire.Reader{Rest: list}).Item(), wire.Shape{Type: columnTypes[v.T]})
	return err == nil && v.matches(got)
}
