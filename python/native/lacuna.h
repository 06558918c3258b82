/* The C interface of Lacuna's shared library, which the Python package calls.
 *
 * All work is a call: a named operation, its arguments as a JSON object, and a list of
 * arrays. In the arguments and in the reply, the number n in an array's place stands for
 * the n-th of the list, counted from 1. operations.go lists the operations.
 *
 * Any thread may use these functions. None may be used in the child of a fork, once the
 * parent has loaded the library.
 */
#ifndef LACUNA_H
#define LACUNA_H

#include <stdint.h>

/* It rises with each change to this file, or to an operation, that would break a caller. */
#define LACUNA_VERSION 1

enum lacuna_type {
	LACUNA_FLOAT32 = 1,
	LACUNA_FLOAT64 = 2,
	LACUNA_INT32 = 3,
	LACUNA_INT64 = 4,
	LACUNA_COMPLEX64 = 5,
	LACUNA_COMPLEX128 = 6,
	LACUNA_BYTE = 7
};

/* Contiguous and aligned elements, in the machine's byte order. */
typedef struct {
	void *data;
	int64_t length; /* in elements */
	int64_t type;   /* a lacuna_type */
} lacuna_array;

/* It names a call, and the index or factor that the call made. None is 0 or used twice. */
typedef uint64_t lacuna_handle;

typedef struct {
	/* The caller sets these. The arrays' elements must stay, unchanged, until the call ends. */
	const char *operation;
	const char *arguments;
	const lacuna_array *arrays;
	int64_t array_count;
	int64_t threads; /* at most so many; 0 and -1 for all, -2 for all but one, and so on */

	/* The library sets these. */
	lacuna_handle handle;
	int64_t done, total; /* progress; total is 0 where it is not known */

	/* And these when the call ends. They last until lacuna_release, and the caller may change
	 * the results' elements. The reply is one of
	 *
	 *   {"value": …, "notes": ["…"]}
	 *   {"error": {"kind": "…", "message": "…", "errno": 0}}
	 *
	 * where kind is value, numerical, memory, os, cancelled, or internal for a panic. */
	const char *reply;
	const lacuna_array *results;
} lacuna_call;

/* Returns the LACUNA_VERSION of the library. */
int64_t lacuna_version(void);

/* Makes a call on this thread, which saves waking another but cannot be cancelled. */
void lacuna_run(lacuna_call *call);

/* Begins a call on another thread. */
void lacuna_start(lacuna_call *call);

/* Returns when the call has ended or the time is up, with its progress and any reply. */
void lacuna_wait(lacuna_call *call, int64_t milliseconds);

/* Cancels a call and waits for its end. Then it frees the reply, the results and what the call
 * made; other calls that are using that end safely. An unknown handle is ignored. */
void lacuna_release(lacuna_handle handle);

/* A shortcut for the operation index.nearest with one query, which has count entries. Its
 * columns are of column_type, and the values and the k distances of the index's type.
 * A radius of NaN is none. It returns how many rows it found, or -1, and then the operation
 * tells why. */
int64_t lacuna_nearest_one(lacuna_handle index, int64_t threads, int64_t count, int64_t column_type,
	void *columns, void *values, int64_t k, double radius, int64_t *rows, void *distances);

#endif
