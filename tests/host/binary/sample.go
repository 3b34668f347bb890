// Calls that are inlined in two layers.
package main

var total int

func square(n int) int { return n * n }

func add(n int) {
	total += square(n)
}

//go:noinline
func cold(count int) {
	for i := 0; i < count; i++ {
		add(i)
	}
}

func main() { cold(1000000) }
