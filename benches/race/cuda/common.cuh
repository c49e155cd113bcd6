// What all twins share. A `_plain` kernel has one thread an element, as a first version would; a `_tuned` one is an
// expert's. Images are squares of side `n`, and the launches are in ../cuda_twins.py.
#define KERNEL extern "C" __global__ void

// The position of a thread in the whole launch.
#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define GLOBAL_Y (blockIdx.y * blockDim.y + threadIdx.y)

// The nearest pixel of an image.
#define AT(image, x, y) image[min(max(y, 0), n - 1) * n + min(max(x, 0), n - 1)]

typedef const float *__restrict__ Floats;
typedef const int *__restrict__ Ints;
