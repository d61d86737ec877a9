package template

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// maxDigits bounds exact numbers, as Python bounds the integers that it prints.
const maxDigits = 4300

// asNumber returns v as an int64, float64 or Decimal. A bool is 0 or 1, as in Python.
func asNumber(v Value) (Value, bool) {
	switch n := v.(type) {
	case int64, float64, Decimal:
		return v, true
	case bool:
		if n {
			return int64(1), true
		}
		return int64(0), true
	default:
		return nil, false
	}
}

func isWhole(n Value) bool {
	switch n := n.(type) {
	case int64:
		return true
	case Decimal:
		return !strings.ContainsAny(string(n), ".eE")
	default:
		return false
	}
}

func toFloat(n Value) float64 {
	switch n := n.(type) {
	case int64:
		return float64(n)
	case Decimal:
		f, err := strconv.ParseFloat(string(n), 64)
		if err != nil {
			panic(failure("%s does not fit a floating-point number", quote(string(n))))
		}
		return f
	default:
		return n.(float64)
	}
}

func isFinite(n Value) bool {
	f, ok := n.(float64)
	return !ok || !math.IsNaN(f) && !math.IsInf(f, 0)
}

func tooManyDigits() *Error { return failure("a number has more than %d digits", maxDigits) }

// toExact converts a number to an exact one. A float becomes the decimal that it prints as, so that 0.1 equals
// 0.10.
func toExact(n Value) decimal.Decimal {
	var text string
	switch n := n.(type) {
	case int64:
		return decimal.NewFromInt(n)
	case float64:
		text = string(appendFloat(nil, n))
	case Decimal:
		text = string(n)
	}
	if len(text) > maxDigits+2 {
		panic(tooManyDigits())
	}
	d, err := decimal.NewFromString(text)
	if err != nil && !isJSONNumber(text) {
		panic(failure("%s is not a finite number", quote(text)))
	}
	if err != nil || d.Exponent() > maxDigits || d.Exponent() < -maxDigits {
		panic(tooManyDigits())
	}
	return d
}

func fromBig(n *big.Int) Value {
	if n.IsInt64() {
		return n.Int64()
	}
	if n.BitLen() > maxDigits*10/3 {
		panic(tooManyDigits())
	}
	return Decimal(n.String())
}

// fromExact gives a whole number if whole is set, and else keeps at least one decimal place.
func fromExact(d decimal.Decimal, whole bool) Value {
	if whole {
		return fromBig(d.BigInt())
	}
	text := d.StringFixed(max(-d.Exponent(), 1))
	if len(text) > maxDigits {
		panic(tooManyDigits())
	}
	return Decimal(text)
}

// truncate drops a number's fraction, as Python's int does.
func truncate(n Value) Value {
	if f, ok := n.(float64); ok && isFinite(n) {
		whole, _ := big.NewFloat(f).Int(nil)
		return fromBig(whole)
	}
	return fromBig(toExact(n).BigInt())
}

func canonicalNumber(v Value) string {
	n, _ := asNumber(v)
	if whole, ok := n.(int64); ok {
		return strconv.FormatInt(whole, 10)
	}
	if !isFinite(n) {
		return string(appendFloat(nil, toFloat(n)))
	}
	return toExact(n).String()
}

// compareNumbers orders two numbers, unless one is NaN.
func compareNumbers(a, b Value) (order int, ordered bool) {
	x, aIsInt := a.(int64)
	y, bIsInt := b.(int64)
	f, aIsFloat := a.(float64)
	g, bIsFloat := b.(float64)
	switch {
	case aIsInt && bIsInt:
		return cmp.Compare(x, y), true
	case math.IsNaN(f) || math.IsNaN(g):
		return 0, false
	case aIsFloat && bIsFloat, !isFinite(a), !isFinite(b):
		return cmp.Compare(f, g), true
	case aIsInt && bIsFloat:
		return new(big.Float).SetInt64(x).Cmp(big.NewFloat(g)), true
	case aIsFloat && bIsInt:
		return big.NewFloat(f).Cmp(new(big.Float).SetInt64(y)), true
	default:
		return toExact(a).Cmp(toExact(b)), true
	}
}

// arithmetic applies one of + - * / // % ** to numbers. Integers grow past 64 bits,
// and a Decimal with a fraction stays exact except under / and **.
func (r *renderer) arithmetic(op string, a, b Value) Value {
	if (op == "/" || op == "//" || op == "%") && !Truthy(b) {
		panic(failure("division by zero"))
	}
	x, aIsInt := a.(int64)
	y, bIsInt := b.(int64)
	if aIsInt && bIsInt {
		if result, ok := intArithmetic(op, x, y); ok {
			return result
		}
	}
	whole := isWhole(a) && isWhole(b)
	fractional := func(n Value) bool {
		_, exact := n.(Decimal)
		return exact && !isWhole(n)
	}
	inexactPower := op == "**" && (!whole || toFloat(b) < 0)
	onlyFloats := !whole && !fractional(a) && !fractional(b)
	if inexactPower || onlyFloats || !isFinite(a) || !isFinite(b) {
		return floatArithmetic(op, toFloat(a), toFloat(b))
	}
	r.tick(exactSteps)
	return exactArithmetic(op, toExact(a), toExact(b), whole)
}

// intArithmetic is the fast path for int64. It reports false if the result may overflow.
func intArithmetic(op string, x, y int64) (Value, bool) {
	size := func(n int64) int { return bits.Len64(uint64(n ^ n>>63)) }
	switch op {
	case "+":
		return x + y, size(x) < 62 && size(y) < 62
	case "-":
		return x - y, size(x) < 62 && size(y) < 62
	case "*":
		return x * y, size(x)+size(y) < 62
	case "/":
		return float64(x) / float64(y), size(x) <= 53 && size(y) <= 53
	case "//":
		return floorDiv(x, y), x != math.MinInt64
	case "%":
		return floorMod(x, y), true
	default:
		return nil, false
	}
}

func floorDiv(x, y int64) int64 {
	if x%y != 0 && (x < 0) != (y < 0) {
		return x/y - 1
	}
	return x / y
}

func floorMod(x, y int64) int64 { return x - floorDiv(x, y)*y }

func floatArithmetic(op string, x, y float64) float64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return power(x, y)
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && (rest < 0) != (y < 0) {
		rest += y
		quotient--
	}
	switch {
	case op == "%":
		return math.Copysign(rest, y)
	case quotient == 0:
		return math.Copysign(0, x/y)
	default:
		return math.Round(quotient)
	}
}

func power(x, y float64) float64 {
	result := math.Pow(x, y)
	switch {
	case !isFinite(x) || !isFinite(y):
		return result
	case x == 0 && y < 0:
		panic(failure("division by zero"))
	case !isFinite(result):
		panic(failure("%v ** %v is not a real number that fits a floating-point number", x, y))
	case x != 0 && y == math.Trunc(y) && math.Abs(y) <= 1024:
		// math.Pow rounds at each squaring, and so can miss the last digit that Python gives.
		exact := new(big.Float).SetPrec(256).SetInt64(1)
		for range int(math.Abs(y)) {
			exact.Mul(exact, big.NewFloat(x))
		}
		if y < 0 {
			exact.Quo(big.NewFloat(1), exact)
		}
		result, _ = exact.Float64()
	}
	return result
}

func exactArithmetic(op string, x, y decimal.Decimal, whole bool) Value {
	switch op {
	case "+":
		return fromExact(x.Add(y), whole)
	case "-":
		return fromExact(x.Sub(y), whole)
	case "*":
		return fromExact(x.Mul(y), whole)
	case "/":
		quotient, _ := new(big.Rat).Quo(x.Rat(), y.Rat()).Float64()
		if !isFinite(quotient) {
			panic(failure("the quotient does not fit a floating-point number"))
		}
		return quotient
	case "**":
		base := x.BigInt()
		if float64(base.BitLen()-1)*y.InexactFloat64() > maxDigits*4 {
			panic(tooManyDigits())
		}
		return fromBig(base.Exp(base, y.BigInt(), nil))
	}
	quotient, rest := x.QuoRem(y, 0)
	if !rest.IsZero() && rest.Sign() != y.Sign() {
		quotient = quotient.Sub(decimal.NewFromInt(1))
		rest = rest.Add(y)
	}
	if op == "%" {
		return fromExact(rest, whole)
	}
	return fromExact(quotient, whole)
}

// round rounds half to even, as Python does, and keeps the number's type.
func round(n Value, places int) Value {
	places = min(max(places, -maxDigits), maxDigits)
	f, isFloat := n.(float64)
	switch {
	case !isFinite(n), isWhole(n) && places >= 0:
		return n
	case isFloat && places >= 0:
		return toFloat(Decimal(strconv.FormatFloat(f, 'f', min(places, 400), 64)))
	case isFloat:
		return math.Copysign(toExact(n).RoundBank(int32(places)).InexactFloat64(), f)
	default:
		return fromExact(toExact(n).RoundBank(int32(places)), isWhole(n))
	}
}
