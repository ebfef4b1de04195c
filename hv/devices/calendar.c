#include "devices/calendar.h"

#include "base/util.h"

static uint64_t days_before_year(uint64_t year)
{
	return year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
}

static uint32_t days_before_month(uint32_t year, uint32_t month)
{
	static const uint16_t days[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
	bool leap = days_before_year(year + 1) - days_before_year(year) == 366;

	return days[month - 1] + (leap && month > 2 ? 1U : 0U);
}

uint64_t calendar_to_seconds(const struct date *date)
{
	uint32_t month = (uint32_t)min(max(date->month, 1), 12);
	uint64_t day = min(max(date->day, 1), 31);
	uint64_t days = days_before_year(date->year) + days_before_month(date->year, month) + day - 1;

	return ((days * 24 + date->hour) * 60 + date->minute) * 60 + date->second;
}

struct date calendar_from_seconds(uint64_t seconds)
{
	uint64_t days = seconds / SECONDS_PER_DAY;
	uint32_t time = seconds % SECONDS_PER_DAY;
	/* By the mean year's length, this is at most two too late. */
	uint32_t year = (uint32_t)(days * 400 / days_before_year(400)) + 1;
	uint32_t month = 12;

	for (int step = 0; step < 2 && days_before_year(year) > days; step++)
		year--;
	days -= days_before_year(year);
	while (month > 1 && days_before_month(year, month) > days)
		month--;
	return (struct date){
		.year = year,
		.month = month,
		.day = (uint32_t)days - days_before_month(year, month) + 1,
		.hour = time / 3600,
		.minute = time / 60 % 60,
		.second = time % 60,
	};
}

uint32_t calendar_weekday(uint64_t seconds)
{
	return (uint32_t)((seconds / SECONDS_PER_DAY + 6) % 7) + 1; /* year 0 began on a Saturday */
}
