// A stand-in for libamdhip64, on which IREE's real HIP driver runs. "Device" memory is the host's.
//
// STUB_GPUS    "name,arch,compute units" for each GPU, between semicolons
// STUB_FAIL    the function that is to fail
// STUB_ADD     every kernel adds two f32 arrays of this length; else kernels do nothing
// STUB_LOG     a file that gets a line for each GPU opened, each launch and each fill
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAY_FAIL if (getenv("STUB_FAIL") && !strcmp(getenv("STUB_FAIL"), __func__)) return 700
#define SUCCEEDS(name) int name() { MAY_FAIL; return 0; }
#define GIVES_HANDLE(name) int name(void **out) { MAY_FAIL; *out = malloc(1); return 0; }
#define ALLOCATES(name) \
  int name(void **out, size_t size) { MAY_FAIL; *out = aligned_alloc(256, (size | 255) + 1); return 0; }
#define COPIES(name) int name(void *to, void *from, size_t size) { memmove(to, from, size); return 0; }
#define FILLS(name, type) \
  int name(type *to, type value, size_t count) { \
    note("fill", count); while (count--) *to++ = value; return 0; }

static void note(const char *what, long number) {
  static FILE *log;
  if (!log && getenv("STUB_LOG")) log = fopen(getenv("STUB_LOG"), "a");
  if (log) fprintf(log, "%s %ld\n", what, number), fflush(log);
}

// Copies one field of one GPU, and says whether there is such a GPU.
static int field(int gpu, int place, char *out) {
  char *all = strdup(getenv("STUB_GPUS")), *rest = all, *one = NULL, *found = NULL;
  for (int i = 0; i <= gpu; i++) one = strsep(&rest, ";");
  for (int i = 0; i <= place; i++) found = strsep(&one, ",");
  if (found) strcpy(out, found);
  free(all);
  return found != NULL;
}

const char *hipGetErrorName() { return "hipErrorIllegalAddress"; }
const char *hipGetErrorString() { return "the stub was told to fail"; }
int hipDeviceGet(int *out, int index) { *out = index; return 0; }
int hipDeviceGetName(char *out, int size, int gpu) { field(gpu, 0, out); return 0; }
int hipDeviceGetUuid(char *out, int gpu) { memset(out, gpu, 16); return 0; }
int hipDeviceGetAttribute(int *out) { *out = 1 << 20; return 0; }
int hipFuncGetAttribute(int *out) { *out = 0; return 0; }
int hipDeviceCanAccessPeer(int *out) { *out = 1; return 0; }
int hipHostGetDevicePointer(void **out, void *host) { *out = host; return 0; }
int hipDevicePrimaryCtxRetain(void **out, int gpu) { note("open", gpu); *out = malloc(1); return 0; }
int hipCtxGetCurrent(void **out) { *out = NULL; return 0; }
int hipLaunchHostFunc(void *stream, void (*call)(void *), void *data) { call(data); return 0; }
int hipFree(void *memory) { free(memory); return 0; }
int hipFreeAsync(void *memory) { free(memory); return 0; }

int hipGetDeviceCount(int *out) {
  char text[256];
  MAY_FAIL;
  for (*out = 0; field(*out, 1, text);) ++*out;
  return 0;
}

// The offsets are those of multiProcessorCount and gcnArchName in hipDeviceProp_tR0000.
int hipGetDeviceProperties(char *out, int gpu) {
  char units[256];
  MAY_FAIL;
  memset(out, 0, 792);
  field(gpu, 2, units);
  *(int *)(out + 336) = atoi(units);
  field(gpu, 1, out + 396);
  return 0;
}

int hipModuleLaunchKernel(void *kernel, int x, int y, int z, int bx, int by, int bz, int lds,
                          void *stream, float ***arguments) {
  MAY_FAIL;
  note("launch", x);
  for (int i = getenv("STUB_ADD") ? atoi(getenv("STUB_ADD")) : 0; i--;)
    (*arguments[2])[i] = (*arguments[0])[i] + (*arguments[1])[i];
  return 0;
}

ALLOCATES(hipMalloc) ALLOCATES(hipMallocManaged) ALLOCATES(hipMallocAsync)
ALLOCATES(hipMallocFromPoolAsync) ALLOCATES(hipHostMalloc)
COPIES(hipMemcpy) COPIES(hipMemcpyAsync) COPIES(hipMemcpyHtoDAsync)
FILLS(hipMemsetD8Async, char) FILLS(hipMemsetD16Async, short) FILLS(hipMemsetD32Async, int)
GIVES_HANDLE(hipEventCreate) GIVES_HANDLE(hipEventCreateWithFlags) GIVES_HANDLE(hipMemPoolCreate)
GIVES_HANDLE(hipModuleGetFunction) GIVES_HANDLE(hipModuleLoadData) GIVES_HANDLE(hipModuleLoadDataEx)
GIVES_HANDLE(hipStreamCreateWithFlags)
SUCCEEDS(hipCtxSetCurrent) SUCCEEDS(hipCtxPushCurrent) SUCCEEDS(hipCtxPopCurrent)
SUCCEEDS(hipDeviceEnablePeerAccess) SUCCEEDS(hipDevicePrimaryCtxRelease)
SUCCEEDS(hipDrvGraphAddMemcpyNode) SUCCEEDS(hipEventDestroy) SUCCEEDS(hipEventElapsedTime)
SUCCEEDS(hipEventQuery) SUCCEEDS(hipEventRecord) SUCCEEDS(hipEventSynchronize)
SUCCEEDS(hipFuncSetAttribute) SUCCEEDS(hipGetLastError) SUCCEEDS(hipGraphAddEmptyNode)
SUCCEEDS(hipGraphAddEventRecordNode) SUCCEEDS(hipGraphAddKernelNode) SUCCEEDS(hipGraphAddMemsetNode)
SUCCEEDS(hipGraphCreate) SUCCEEDS(hipGraphDestroy) SUCCEEDS(hipGraphExecDestroy)
SUCCEEDS(hipGraphInstantiate) SUCCEEDS(hipGraphLaunch) SUCCEEDS(hipHostFree)
SUCCEEDS(hipHostRegister) SUCCEEDS(hipHostUnregister) SUCCEEDS(hipInit) SUCCEEDS(hipLaunchKernel)
SUCCEEDS(hipMemPoolDestroy) SUCCEEDS(hipMemPoolGetAttribute) SUCCEEDS(hipMemPoolSetAttribute)
SUCCEEDS(hipMemPoolTrimTo) SUCCEEDS(hipMemPrefetchAsync) SUCCEEDS(hipMemset)
SUCCEEDS(hipMemsetAsync) SUCCEEDS(hipModuleGetGlobal) SUCCEEDS(hipModuleUnload)
SUCCEEDS(hipSetDevice) SUCCEEDS(hipStreamDestroy) SUCCEEDS(hipStreamSynchronize)
SUCCEEDS(hipStreamWaitEvent)
