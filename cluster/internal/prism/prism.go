// Package prism runs Beam's local runner in this process, on loopback only.
//
// Prism's job server runs whatever command a job names and asks nobody who they
// are. Beam's constructor binds it to every interface and takes no address. So
// this package assembles the same server around a listener of its own, which
// needs Beam's internals as they are in the version of go.mod, and reflect's,
// to name the server's type. The test says what to compare after an upgrade.
package prism

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"reflect"
	"unsafe"

	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism" // It links what is named below.
	"google.golang.org/grpc"
)

//go:linkname runPipeline github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism/internal.RunPipeline
func runPipeline(job unsafe.Pointer)

//go:linkname newMultiplexer github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism/internal/worker.NewMultiplexW
func newMultiplexer(net.Listener, *grpc.Server, *slog.Logger) unsafe.Pointer

//go:linkname typesByString reflect.typesByString
func typesByString(name string) []unsafe.Pointer

type jobServer interface {
	jobpb.JobServiceServer
	jobpb.ArtifactStagingServiceServer
	jobpb.ArtifactRetrievalServiceServer
	Serve()
}

var errChanged = errors.New("this version of Beam's Prism cannot be bound to loopback")

// Serve starts a job server that lasts as long as the process, and returns its address.
func Serve() (endpoint string, err error) {
	types := typesByString("*jobservices.Server")
	if len(types) != 1 {
		return "", errChanged
	}
	// An interface is a type and a value: this one holds a nil pointer to the server.
	words := [2]unsafe.Pointer{types[0]}
	pointer := reflect.New(reflect.TypeOf(*(*any)(unsafe.Pointer(&words))).Elem())
	server, ok := pointer.Interface().(jobServer)
	if !ok {
		return "", errChanged
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	rpc := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32))
	if err := fill(pointer.Elem(), listener, rpc); err != nil {
		return "", errors.Join(err, listener.Close())
	}
	jobpb.RegisterJobServiceServer(rpc, server)
	jobpb.RegisterArtifactStagingServiceServer(rpc, server)
	jobpb.RegisterArtifactRetrievalServiceServer(rpc, server)
	go server.Serve()
	return listener.Addr().String(), nil
}

// fill sets the server's unexported fields.
func fill(server reflect.Value, listener net.Listener, rpc *grpc.Server) error {
	fields := map[string]reflect.Value{}
	for name, kind := range map[string]reflect.Kind{
		"lis": reflect.Interface, "server": reflect.Pointer, "logger": reflect.Pointer, "mw": reflect.Pointer,
		"jobs": reflect.Map, "artifacts": reflect.Map, "execute": reflect.Func,
	} {
		field := server.FieldByName(name)
		if field.Kind() != kind {
			return fmt.Errorf("%w: its server has no %v named %s", errChanged, kind, name)
		}
		fields[name] = reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
	}
	fields["lis"].Set(reflect.ValueOf(listener))
	fields["server"].Set(reflect.ValueOf(rpc))
	fields["logger"].Set(reflect.ValueOf(slog.Default()))
	fields["mw"].Set(reflect.NewAt(fields["mw"].Type().Elem(), newMultiplexer(listener, rpc, slog.Default())))
	fields["jobs"].Set(reflect.MakeMap(fields["jobs"].Type()))
	fields["artifacts"].Set(reflect.MakeMap(fields["artifacts"].Type()))
	fields["execute"].Set(reflect.MakeFunc(fields["execute"].Type(), func(job []reflect.Value) []reflect.Value {
		runPipeline(job[0].UnsafePointer())
		return nil
	}))
	return nil
}
