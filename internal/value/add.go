package value

// Add reports false if the sum overflows, or would be taken for Missing.
func Add(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0 && sum != Missing
}
