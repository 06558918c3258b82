package link_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/link"
)

func ExampleTables() {
	crm := link.Table{Columns: []string{"name", "phone"}, Rows: [][]string{
		{"Café Bizou", "818/788-3536"},
		{"Art's Delicatessen", ""},
		{"Hotel Bel-Air", "310/472-1211"},
	}}
	billing := link.Table{Columns: []string{"customer", "phone"}, Rows: [][]string{
		{"ARTS DELICATESEN", "(818) 762 1221"},
		{"Asahi Ramen", "(310) 479 2231"},
		{"Cafe Bizou", "(818) 788 3536"},
	}}
	on := []link.Field{{Left: "name", Right: "customer"}, {Left: "phone"}}
	found, err := link.Tables(context.Background(), crm, billing, on, link.OneToOne())
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range found.Pairs {
		fmt.Printf("%s = %s %.2f\n", crm.Rows[p.Left][0], billing.Rows[p.Right][0], p.Similarities)
	}
	fmt.Println("left over:", found.UnmatchedLeft, found.UnmatchedRight)
	// Output:
	// Café Bizou = Cafe Bizou [1.00 1.00]
	// Art's Delicatessen = ARTS DELICATESEN [0.91 NaN]
	// left over: [2] [1]
}

func ExampleGroups() {
	people := link.Table{Columns: []string{"given", "surname", "born"}, Rows: [][]string{
		{"Micheala", "Neumann", "1975-11-11"},
		{"Courtney", "Painter", "1986-12-14"},
		{"Michaela", "Neumann", "1975-11-11"},
		{"Neumann", "Michaela", "19751111"},
	}}
	found, err := link.Groups(context.Background(), people, link.On("given", "surname", "born"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Groups)
	// Output: [2 1 2 2]
}
