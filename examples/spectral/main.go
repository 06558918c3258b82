// Spectral tells apart three rings of points that lie one inside another, which no
// distance from a centre can. It clusters the graph of their nearest neighbours
// by the first eigenvectors of its Laplacian (Ng, Jordan and Weiss, 2001).
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	rings, perRing = 3, 1000
	neighbours     = 15
	reach          = 0.15 // the distance at which a neighbour's weight has fallen to 1/e
)

func main() {
	labels, err := clusterRings(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for ring, counts := range tally(labels) {
		fmt.Printf("ring %d: %v points in each cluster\n", ring, counts)
	}
}

func clusterRings(ctx context.Context) ([]int, error) {
	random, coordinates := rand.New(rand.NewPCG(1, 2)), []float64(nil)
	for point := range rings * perRing {
		radius := float64(1+point/perRing) + 0.13*random.NormFloat64()
		sine, cosine := math.Sincos(2 * math.Pi * random.Float64())
		coordinates = append(coordinates, radius*cosine, radius*sine)
	}
	dense, err := tensor.Wrap([]int{rings * perRing, 2}, coordinates)
	if err != nil {
		return nil, err
	}
	points, err := sparse.FromDense(ctx, dense, sparse.CSR)
	if err != nil {
		return nil, err
	}
	embedding, err := embed(ctx, points, rings)
	if err != nil {
		return nil, err
	}
	return group(embedding), nil
}

// embed gives each point k coordinates, in which well-connected points have the same direction.
func embed(ctx context.Context, points *sparse.Compressed[float64], k int) (*tensor.Dense[float64], error) {
	index, err := distance.NewIndex(ctx, points, distance.Euclidean)
	if err != nil {
		return nil, err
	}
	lists, err := index.NearestSelf(ctx, neighbours)
	if err != nil {
		return nil, err
	}
	distances, err := index.Graph(ctx, lists)
	if err != nil {
		return nil, err
	}
	weights, err := sparse.Map(ctx, distances, func(d float64) float64 { return math.Exp(-d * d / (reach * reach)) })
	if err != nil {
		return nil, err
	}
	laplacian, err := sparse.Laplacian(ctx, weights, sparse.Symmetrized(), sparse.Normalized())
	if err != nil {
		return nil, err
	}
	pairs, err := solve.Eigen(ctx, laplacian, k, solve.Smallest)
	if err != nil {
		return nil, err
	}
	return pairs.Vectors, nil
}

// group picks a leader for each column, each as unlike those before as any row is, and
// labels every row by the leader that is nearest in direction.
func group(embedding *tensor.Dense[float64]) []int {
	shape := embedding.Shape()
	labels, likeness := make([]int, shape[0]), slices.Repeat([]float64{math.Inf(-1)}, shape[0])
	for cluster := range shape[1] {
		leader := embedding.Row(floats.MinIdx(likeness))
		for point := range labels {
			row := embedding.Row(point)
			if cosine := floats.Dot(row, leader) / (floats.Norm(row, 2) * floats.Norm(leader, 2)); cosine > likeness[point] {
				labels[point], likeness[point] = cluster, cosine
			}
		}
	}
	return labels
}

func tally(labels []int) (counts [rings][rings]int) {
	for point, label := range labels {
		counts[point/perRing][label]++
	}
	return counts
}
