# Reads one sample from the Python objects that users pass, without calling into NumPy.
# Each function returns False for what it does not know, and the caller converts that the slow way.

from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.sequence cimport PySequence_Fast_GET_ITEM, PySequence_Fast_GET_SIZE

cdef extern from "numpy/arrayscalars.h":
    """
    #define IS_SCALAR(value, kind) (Py_TYPE(value) == &Py##kind##ArrType_Type)
    #define IS_FLOAT64(value) IS_SCALAR(value, Double)
    #define IS_FLOAT32(value) IS_SCALAR(value, Float)
    #define IS_LONG(value) IS_SCALAR(value, Long)
    #define FLOAT32_OF(value) PyArrayScalar_VAL(value, Float)
    #define LONG_OF(value) PyArrayScalar_VAL(value, Long)
    """
    bint IS_FLOAT64(object value)
    bint IS_FLOAT32(object value)
    bint IS_LONG(object value)
    float FLOAT32_OF(object value)
    long LONG_OF(object value)


cdef object np_int16 = np.int16, np_int32 = np.int32, np_uint16 = np.uint16


cdef inline bint read_number(value, double *out) except -1:
    cdef int overflow = 0
    if type(value) is float or IS_FLOAT64(value):
        out[0] = PyFloat_AS_DOUBLE(value)
    elif type(value) is int:
        out[0] = PyLong_AsLongAndOverflow(value, &overflow)
    elif IS_FLOAT32(value):
        out[0] = FLOAT32_OF(value)
    elif IS_LONG(value):
        out[0] = LONG_OF(value)
    elif type(value) is np_int32 or type(value) is np_int16 or type(value) is np_uint16:
        out[0] = value
    else:
        return False
    return not overflow


cdef inline bint read_vector(value, double *out, int count) except -1:
    cdef int i
    if cnp.PyArray_CheckExact(value):
        return read_array(<cnp.ndarray> value, out, count)
    if type(value) is not list and type(value) is not tuple:
        return False
    if PySequence_Fast_GET_SIZE(value) != count:
        return False
    for i in range(count):
        if not read_number(<object> PySequence_Fast_GET_ITEM(value, i), out + i):
            return False
    return True


cdef inline bint read_array(cnp.ndarray array, double *out, int count) noexcept:
    if cnp.PyArray_NDIM(array) != 1 or cnp.PyArray_DIM(array, 0) != count:
        return False
    if not cnp.PyArray_ISBEHAVED_RO(array):
        return False
    cdef int kind = cnp.PyArray_TYPE(array), i
    cdef char *item
    for i in range(count):
        item = cnp.PyArray_BYTES(array) + i * cnp.PyArray_STRIDE(array, 0)
        if kind == cnp.NPY_DOUBLE:
            out[i] = (<double *> item)[0]
        elif kind == cnp.NPY_FLOAT:
            out[i] = (<float *> item)[0]
        elif kind == cnp.NPY_LONG:
            out[i] = (<long *> item)[0]
        elif kind == cnp.NPY_INT:
            out[i] = (<int *> item)[0]
        else:
            return False
    return True
