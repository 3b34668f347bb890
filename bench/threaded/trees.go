// Four goroutines build trees, which keeps the collector busy. Prints a hash of the order in which they finish.
package main

import "fmt"

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func main() {
	const workers, laps = 4, 30
	finished := make(chan int, workers)
	for worker := 0; worker < workers; worker++ {
		go func(worker int) {
			for lap := 0; lap < laps; lap++ {
				if grow(14).left != nil {
					finished <- worker
				}
			}
		}(worker)
	}
	order := 0
	for i := 0; i < workers*laps; i++ {
		order = order*31 + <-finished
	}
	fmt.Println(order)
}
