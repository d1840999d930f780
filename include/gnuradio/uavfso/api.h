#pragma once

#include <gnuradio/attributes.h>

#ifdef gnuradio_uavfso_EXPORTS
#define UAVFSO_API __GR_ATTR_EXPORT
#else
#define UAVFSO_API __GR_ATTR_IMPORT
#endif
