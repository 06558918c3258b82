// Command heat follows a hot spot as it spreads through an insulated square
// plate, whose conductivity rises with its temperature.
//
// It uses bilinear finite elements and implicit Euler steps. The matrix changes
// with every step but its pattern does not, so one assembler and one plan serve
// them all, and each solve starts from the step before.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"

	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const timeStep, stepsPerReport = 1e-4, 20

// stiffness is the integral of ∇φᵢ·∇φⱼ over a square, with its corners taken in turn.
var stiffness = [16]float64{
	4. / 6, -1. / 6, -2. / 6, -1. / 6,
	-1. / 6, 4. / 6, -1. / 6, -2. / 6,
	-2. / 6, -1. / 6, 4. / 6, -1. / 6,
	-1. / 6, -2. / 6, -1. / 6, 4. / 6,
}

type plate struct {
	squares     [][]int // the four nodes of each
	cornerArea  float64 // the part of a square that each of its nodes stands for
	temperature *tensor.Dense[float64]

	// A step solves matrix·next = load, which is (M + timeStep·K)·next = M·temperature.
	matrix    *sparse.Compressed[float64]
	load      *tensor.Dense[float64]
	assembler *sparse.Assembler[float64]
	plan      *sparse.Plan[float64]
}

// newPlate cuts the unit square into n × n elements.
func newPlate(ctx context.Context, n int) (p *plate, err error) {
	side := n + 1
	p = &plate{cornerArea: 0.25 / float64(n*n)}
	start := make([]float64, side*side)
	for node := range start {
		row, column := node/side, node%side
		distance := math.Hypot(float64(row)/float64(n)-0.5, float64(column)/float64(n)-0.3)
		start[node] = math.Exp(-100 * distance * distance)
		if row < n && column < n {
			p.squares = append(p.squares, []int{node, node + 1, node + side + 1, node + side})
		}
	}
	if p.temperature, err = tensor.Wrap([]int{len(start)}, start); err != nil {
		return nil, err
	}
	if p.load, err = tensor.EmptyLike(p.temperature); err != nil {
		return nil, err
	}
	if p.matrix, err = couplings(ctx, len(start), p.squares); err != nil {
		return nil, err
	}
	if p.assembler, err = sparse.NewAssembler(p.matrix); err != nil {
		return nil, err
	}
	p.plan, err = sparse.NewPlan(ctx, p.matrix)
	return p, err
}

// couplings returns a matrix with a stored zero for each two nodes that share an element.
func couplings(ctx context.Context, nodes int, elements [][]int) (*sparse.Compressed[float64], error) {
	builder, err := sparse.NewBuilder[float64]([]int{nodes, nodes})
	if err != nil {
		return nil, err
	}
	for _, element := range elements {
		for _, row := range element {
			for _, column := range element {
				if err := builder.Add(0, row, column); err != nil {
					return nil, err
				}
			}
		}
	}
	return builder.ToCompressed(ctx, sparse.CSR)
}

func (p *plate) assemble() error {
	if err := p.assembler.Zero(); err != nil {
		return err
	}
	temperature, load := p.temperature.Data(), p.load.Data()
	clear(load)
	for _, nodes := range p.squares {
		conductivity := 1.0
		for _, node := range nodes {
			conductivity += temperature[node]
			load[node] += p.cornerArea * temperature[node]
		}
		block := stiffness
		for i := range block {
			if block[i] *= timeStep * conductivity; i/4 == i%4 {
				block[i] += p.cornerArea
			}
		}
		if err := p.assembler.AddBlock(block[:], nodes, nodes); err != nil {
			return err
		}
	}
	return nil
}

// step moves on by timeStep, and returns how many iterations that took.
func (p *plate) step(ctx context.Context) (int, error) {
	if err := p.assemble(); err != nil {
		return 0, err
	}
	if err := p.plan.SetValues(ctx, p.matrix); err != nil {
		return 0, err
	}
	jacobi, err := solve.Jacobi(ctx, p.matrix)
	if err != nil {
		return 0, err
	}
	result, err := solve.CG(ctx, p.plan, p.load, solve.Precondition(jacobi), solve.Guess(p.temperature))
	if err != nil {
		return 0, err
	}
	p.temperature = result.X
	return result.Iterations, nil
}

// heat returns the integral of the temperature, which insulation keeps constant.
func (p *plate) heat() (total float64) {
	temperature := p.temperature.Data()
	for _, nodes := range p.squares {
		for _, node := range nodes {
			total += p.cornerArea * temperature[node]
		}
	}
	return total
}

func (p *plate) simulate(ctx context.Context, report io.Writer, steps int) error {
	for step := 1; step <= steps; step++ {
		iterations, err := p.step(ctx)
		if err != nil {
			return err
		}
		if step%stepsPerReport == 0 {
			fmt.Fprintf(report, "time %.3f  hottest %.4f  heat %.6f  iterations %d\n",
				float64(step)*timeStep, slices.Max(p.temperature.Data()), p.heat(), iterations)
		}
	}
	return nil
}

func main() {
	const elements, steps = 128, 200
	ctx := context.Background()
	p, err := newPlate(ctx, elements)
	if err == nil {
		err = p.simulate(ctx, os.Stdout, steps)
	}
	if err != nil {
		log.Fatal(err)
	}
}
