package list

import (
	"fmt"
	"strings"
)

// Tree draws a tree, one node a line.
func Tree[N fmt.Stringer](root N, inputs func(N) []N) string {
	var text strings.Builder
	var draw func(node N, first, rest string)
	draw = func(node N, first, rest string) {
		text.WriteString(first + node.String() + "\n")
		below := inputs(node)
		for i, input := range below {
			if i < len(below)-1 {
				draw(input, rest+":- ", rest+":  ")
			} else {
				draw(input, rest+"+- ", rest+"   ")
			}
		}
	}
	draw(root, "", "")
	return text.String()
}
